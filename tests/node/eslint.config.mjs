import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    languageOptions: { sourceType: "script" },
    rules: {
      // The files share one scope, which only tsc sees as a whole.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      eqeqeq: "error",
      "prefer-const": "error",
      "max-len": ["error", { code: 120 }],
      // Names from a recording must stay text.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "outerHTML" },
                                   { property: "insertAdjacentHTML" }],
      "no-eval": "error",
    },
  },
];
