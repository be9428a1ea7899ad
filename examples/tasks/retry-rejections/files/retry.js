exports.retry = async function (fn, attempts) {
  for (let i = 0; i < attempts; i++) {
    try {
      return fn();
    } catch (error) {
      continue;
    }
  }
};
