const test = require("node:test");
const assert = require("node:assert/strict");
const { dashes } = require("./dashes.js");

test("replaces every space", () => {
  assert.equal(dashes("a b c d"), "a-b-c-d");
  assert.equal(dashes("a  b"), "a--b");
});

test("leaves other text alone", () => {
  assert.equal(dashes("Plain"), "Plain");
});
