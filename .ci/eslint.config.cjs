// tsc checks the names, since it knows those of the browser.
module.exports = [require("@eslint/js").configs.recommended, { rules: { "no-undef": "off" } }];
