-- A table for reading all shards of the cluster `oprec`. Each shard has schema.sql's table in its
-- replicas' default_database; the one on this server, oprec_shard, gives the columns.
CREATE TABLE IF NOT EXISTS stacks AS oprec_shard.stacks
ENGINE = Distributed(oprec, '', stacks)
