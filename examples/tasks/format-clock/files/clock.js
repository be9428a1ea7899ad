exports.clock = function (seconds) {
  return `${seconds / 60}:${seconds % 60}`;
};
