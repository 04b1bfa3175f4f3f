# The page's markup, style and script are embedded by the assembler, which lists no dependencies.

$(HOST_OUT)/obj/host/view/page/document.o: $(wildcard $(addprefix host/view/page/*.,html css js))

NODE_TOOLS := tests/node/node_modules/.bin

lint-page:
	@tests/node/install
	@$(NODE_TOOLS)/eslint --config tests/node/eslint.config.mjs host/view/page
	@$(NODE_TOOLS)/tsc --project tests/node/tsconfig.json
