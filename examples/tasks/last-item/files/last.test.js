const test = require("node:test");
const assert = require("node:assert/strict");
const { last } = require("./last.js");

test("returns the last item and leaves it in place", () => {
  const items = [4, 5, 6];
  assert.equal(last(items), 6);
  assert.deepEqual(items, [4, 5, 6]);
});

test("an empty array gives undefined", () => {
  assert.equal(last([]), undefined);
});
