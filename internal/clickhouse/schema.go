package clickhouse

import (
	"context"
	"fmt"
	"io"

	"atajo/snapshot"
)

const schemaVersion = 1

// definition is a table or, without an engine, a materialized view.
type definition struct{ name, columns, engine, rest string }

func rawSchema() []definition {
	return []definition{
		{"schema_version", "(version UInt32)", "ReplacingMergeTree", "ORDER BY version SETTINGS index_granularity = 8192"},
		// Most links have few clicks, and a read takes a whole granule from each part, so
		// granules are an eighth of the usual size.
		{"clicks", `(
			id String, time DateTime('UTC'), link UInt64, era UInt32, domain String, code String,
			bot UInt8, visitor UInt64, network String, country String, city String, referrer String,
			device String, system String, browser String, rule String, variant String,
			utm_source String, utm_medium String, utm_campaign String, visited_code String, visited_domain String, via String
		)`, "ReplacingMergeTree", "PARTITION BY toYYYYMM(time) ORDER BY (link, era, time, id) SETTINGS index_granularity = 1024"},
		{"erased", "(link UInt64, era UInt32)", "ReplacingMergeTree", "ORDER BY (link, era) SETTINGS index_granularity = 8192"},
	}
}

// sql returns the statement that creates it. A replicated table would drop a block that
// is like an earlier one, so that a repeated INSERT could not mend a view's failure.
func (d definition) sql(replicated bool) string {
	switch {
	case d.engine == "":
		return fmt.Sprintf("CREATE MATERIALIZED VIEW IF NOT EXISTS %s %s", d.name, d.rest)
	case replicated && d.engine != "Null":
		d.engine, d.rest = "Replicated"+d.engine, d.rest+", replicated_deduplication_window = 0"
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s ENGINE = %s %s", d.name, d.columns, d.engine, d.rest)
}

// create makes those that are missing. In a Replicated database, which passes each statement
// on to its other servers, the tables are replicated too.
func (s *Store) create(ctx context.Context, definitions ...definition) error {
	var replicated int
	sql := fmt.Sprintf("SELECT count() FROM system.databases WHERE name = '%s' AND engine = 'Replicated'", s.database)
	if err := s.query(ctx, sql, []any{&replicated}, nil); err != nil {
		return err
	}
	for _, d := range definitions {
		if err := s.define(ctx, d.sql(replicated > 0)); err != nil {
			return err
		}
	}
	return nil
}

// define runs a CREATE or an ALTER, to which a Replicated database answers with a row for each of its servers.
func (s *Store) define(ctx context.Context, sql string) error {
	return s.post(ctx, statement{sql: sql}, func(body io.Reader) error {
		if _, err := io.Copy(io.Discard, body); err != nil {
			return s.unavailable(err)
		}
		return nil
	})
}

// withSchema calls work once the schema is known to be this release's. If a table
// turns out to be missing it creates it, and calls work again.
//
// The version is read every time, since another node may be upgraded at any moment.
func (s *Store) withSchema(ctx context.Context, work func() error) error {
	recorded, err := s.checkVersion(ctx)
	if recorded {
		err = work()
	}
	switch code := codeOf(err); {
	case code == unknownDatabase:
		// Only then, so that a user who was given a database needs no right to create one.
		err = s.exec(ctx, statement{sql: "CREATE DATABASE IF NOT EXISTS `" + s.database + "`", outside: true})
	case code == unknownTable:
		err = nil
	case recorded:
		return err
	}
	if err != nil {
		return err
	}
	if err := s.createTables(ctx); err != nil {
		return err
	}
	return work()
}

// checkVersion reports whether this release's version is recorded. A newer one is an error.
func (s *Store) checkVersion(ctx context.Context) (recorded bool, err error) {
	var version uint32
	if err := s.query(ctx, "SELECT max(version) FROM schema_version", []any{&version}, nil); err != nil {
		return false, err
	}
	if version > schemaVersion {
		return false, s.unavailable(fmt.Errorf("database %s has version %d of the schema, not %d: %w", s.database, version, schemaVersion, snapshot.ErrVersion))
	}
	return version == schemaVersion, nil
}

// createTables records the version last, so that the next caller finishes what an
// interrupted one began.
func (s *Store) createTables(ctx context.Context) error {
	if err := s.create(ctx, rawSchema()...); err != nil {
		return err
	}
	return s.exec(ctx, statement{sql: fmt.Sprint("INSERT INTO schema_version SELECT ", schemaVersion)})
}
