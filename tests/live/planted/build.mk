# One step of a parallel build ends long after the others.
link: parser.c lexer.c types.c tables.c main.c
	@./step $@ 30
parser.c:
	@./step $@ $(if $(MENDED),60,650)
lexer.c types.c tables.c main.c:
	@./step $@ 60
.PHONY: link parser.c lexer.c types.c tables.c main.c
