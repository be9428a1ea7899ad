exports.sortNumbers = function (numbers) {
  return [...numbers].sort((a, b) => a - b);
};
