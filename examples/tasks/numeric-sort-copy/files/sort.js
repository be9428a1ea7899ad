exports.sortNumbers = function (numbers) {
  return numbers.sort();
};
