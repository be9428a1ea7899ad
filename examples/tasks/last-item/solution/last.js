exports.last = function (items) {
  return items[items.length - 1];
};
