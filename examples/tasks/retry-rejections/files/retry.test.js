const test = require("node:test");
const assert = require("node:assert/strict");
const { retry } = require("./retry.js");

test("stops at the first success", async () => {
  let calls = 0;
  const fn = async () => (++calls < 3 ? Promise.reject(new Error("busy")) : "done");
  assert.equal(await retry(fn, 5), "done");
  assert.equal(calls, 3);
});

test("rejects with the last error", async () => {
  let calls = 0;
  const fn = () => Promise.reject(new Error(`failure ${++calls}`));
  await assert.rejects(retry(fn, 2), { message: "failure 2" });
  assert.equal(calls, 2);
});
