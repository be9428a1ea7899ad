exports.dashes = function (text) {
  return text.replaceAll(" ", "-");
};
