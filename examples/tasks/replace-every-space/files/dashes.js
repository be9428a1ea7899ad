exports.dashes = function (text) {
  return text.replace(" ", "-");
};
