exports.money = function (cents) {
  return "$" + (cents / 100).toFixed(2);
};
