import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/vendor/"] },
  js.configs.recommended,
  {
    // These files become one script and share their names. `tsc` finds those that are undefined.
    files: ["crates/frametare-report/src/html/page/*.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] },
  },
  {
    files: ["crates/frametare/tests/browser/*.js", "tests/hooks/scripts/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser, state: "readonly" } },
  },
];
