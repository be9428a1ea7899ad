const test = require("node:test");
const assert = require("node:assert/strict");
const { line } = require("./line.js");
const { money } = require("./money.js");

test("money takes a symbol", () => {
  assert.equal(money(250, "kr"), "kr2.50");
  assert.equal(money(5), "$0.05");
});

test("line passes the symbol on", () => {
  assert.equal(line({ name: "tea", cents: 300, symbol: "R" }), "tea: R3.00");
  assert.equal(line({ name: "tea", cents: 300 }), "tea: $3.00");
});
