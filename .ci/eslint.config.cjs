// CommonJS, so that NODE_PATH finds the packages where .ci/install put them.
const globals = require("globals");

module.exports = [
  require("@eslint/js").configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": ["error", { destructuring: "all" }], "no-var": "error" } },
  { files: ["host/server/page/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["host/server/page/**"], languageOptions: { globals: globals.node } },
];
