const { money } = require("./money.js");

exports.line = function (item) {
  return `${item.name}: ${money(item.cents, item.symbol)}`;
};
