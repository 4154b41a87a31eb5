.PHONY: check-guests
check-guests: all
	BUILD='$(abs_top_builddir)' $(top_srcdir)/%D%/run $(CASES)

clean-local: clean-guests
.PHONY: clean-guests
clean-guests:
	rm -rf guests guests.tap

EXTRA_DIST += %D%/build %D%/cases %D%/cross.bash %D%/fetch %D%/guest.bash %D%/init %D%/run
