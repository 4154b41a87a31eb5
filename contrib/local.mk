dist_pkgdata_DATA += %D%/oprec.service

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = %D%/completion/oprec %D%/completion/oprep

fleetdir = $(pkgdatadir)/fleet
dist_fleet_DATA = %D%/fleet/schema.sql %D%/fleet/sharded.sql \
	%D%/fleet/service-stacks.sql %D%/fleet/top-functions.sql %D%/fleet/versions.sql

EXTRA_DIST += %D%/debian
