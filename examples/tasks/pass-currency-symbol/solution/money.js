exports.money = function (cents, symbol = "$") {
  return symbol + (cents / 100).toFixed(2);
};
