const test = require("node:test");
const assert = require("node:assert/strict");
const { sortNumbers } = require("./sort.js");

test("sorts by value", () => {
  assert.deepEqual(sortNumbers([10, 9, -1, 100, -5]), [-5, -1, 9, 10, 100]);
});

test("leaves the input alone", () => {
  const numbers = [3, 1, 2];
  sortNumbers(numbers);
  assert.deepEqual(numbers, [3, 1, 2]);
});
