const test = require("node:test");
const assert = require("node:assert/strict");
const { clock } = require("./clock.js");

test("pads the seconds", () => {
  assert.equal(clock(0), "0:00");
  assert.equal(clock(127), "2:07");
});

test("counts whole minutes", () => {
  assert.equal(clock(59), "0:59");
  assert.equal(clock(3690), "61:30");
});
