package edge

import (
	"path/filepath"

	"atajo/edge/internal/clicks/archive"
	"atajo/edge/internal/clicks/kafka"
	"atajo/internal/clickhouse"
	"atajo/internal/sys/objects"
)

// ClickHouse is a server that gets each event as a row.
type ClickHouse struct {
	URL      string // of its HTTP interface, with any user name and database
	Password string
}

// Kafka is a topic that gets each event as a JSON message.
type Kafka struct {
	Brokers []string // HOST:PORT of one or more
	Topic   string   // which must exist
	// Compression is "zstd", which is the default, "lz4", "snappy", "gzip" or "none".
	Compression string

	// TLS trusts the system's roots. A RootFile, in PEM, turns it on with other roots.
	TLS      bool
	RootFile string
	// SASL, if set, is "plain", "scram-sha-256" or "scram-sha-512".
	SASL, User, Password string
}

// Archive is a place that gets the events of each hour as Parquet files.
type Archive = objects.Config

// sinks returns the outputs for raw events, of an edge whose folder is dir. It contacts none of them.
func (c Clicks) sinks(dir string) (outputs []clickOutput, err error) {
	if c.Kafka != nil {
		sink, err := kafka.New(kafka.Config(*c.Kafka))
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, clickOutput{name: "kafka", sink: sink})
	}
	if c.Archive != nil {
		sink, err := archive.New(*c.Archive, filepath.Join(dir, draftsFolder))
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, clickOutput{name: "archive", sink: sink, hourly: true})
	}
	if c.ClickHouse != nil {
		store, err := clickhouse.Open(c.ClickHouse.URL, c.ClickHouse.Password)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, clickOutput{name: "clickhouse", sink: store})
	}
	return outputs, nil
}
