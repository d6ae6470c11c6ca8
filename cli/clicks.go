package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"atajo/edge"
)

// clickFlags say what an edge does with its clicks.
type clickFlags struct {
	NoClicks bool   `help:"Count no clicks."`
	SpoolMiB uint32 `name:"spool-mib" default:"1024" placeholder:"N" help:"MiB of disk for clicks that wait for the core, and as much for each sink (default: ${default})."`
	kafkaFlags
	archiveFlags
}

// clickHouseFlag is shared by an edge and a core node, and given once to serve.
type clickHouseFlag struct {
	ClickHouse string `name:"clickhouse" placeholder:"URL" help:"Keep statistics in ClickHouse, such as http://user@host:8123/atajo. Give it to every edge and core node."`
}

// clickHouse returns nil without --clickhouse.
func (f clickHouseFlag) clickHouse() (*edge.ClickHouse, error) {
	if f.ClickHouse == "" {
		return nil, nil
	}
	password, err := secret("ATAJO_CLICKHOUSE_PASSWORD")
	return &edge.ClickHouse{URL: f.ClickHouse, Password: password}, err
}

func (f clickFlags) clicks(house clickHouseFlag) (cfg edge.Clicks, err error) {
	if f.SpoolMiB == 0 {
		return cfg, errors.New("--spool-mib must be 1 or more; to count no clicks, use --no-clicks")
	}
	cfg = edge.Clicks{Off: f.NoClicks, SpoolBytes: int64(f.SpoolMiB) << 20}
	if cfg.Kafka, err = f.kafka(); err != nil {
		return cfg, err
	}
	if cfg.Archive, err = f.archive(); err != nil {
		return cfg, err
	}
	cfg.ClickHouse, err = house.clickHouse()
	return cfg, err
}

const defaultTopic = "atajo-clicks"

type kafkaFlags struct {
	Kafka      []string `placeholder:"HOST:PORT" help:"Send each click to these Kafka brokers."`
	KafkaTopic string   `placeholder:"NAME" help:"The topic, which must exist (default: atajo-clicks)."`
	KafkaTLS   bool     `help:"Reach the brokers over TLS."`
	KafkaRoot  string   `placeholder:"FILE" help:"Trust the certificates in this PEM file instead of the system's."`
	KafkaSASL  string   `placeholder:"MECHANISM" help:"Sign in with plain, scram-sha-256 or scram-sha-512, and ATAJO_KAFKA_PASSWORD."`
	KafkaUser  string   `placeholder:"NAME" help:"The user for --kafka-sasl."`

	KafkaCompression string `placeholder:"NAME" help:"Compress with zstd, lz4, snappy, gzip or none (default: zstd)."`
}

// kafka returns nil without --kafka.
func (f kafkaFlags) kafka() (*edge.Kafka, error) {
	if len(f.Kafka) == 0 {
		if f.KafkaTLS || f.KafkaTopic+f.KafkaCompression+f.KafkaRoot+f.KafkaSASL+f.KafkaUser != "" {
			return nil, errors.New("--kafka-topic, --kafka-compression, --kafka-tls, --kafka-root, --kafka-sasl and --kafka-user need --kafka, with the brokers' addresses")
		}
		return nil, nil
	}
	password, err := secret("ATAJO_KAFKA_PASSWORD")
	switch err = cmp.Or(err, checkAddresses("kafka", f.Kafka...)); {
	case err != nil:
		return nil, err
	case slices.Contains(f.Kafka, ""):
		return nil, errors.New("--kafka has an empty address")
	case f.KafkaRoot != "" && !f.KafkaTLS:
		return nil, errors.New("--kafka-root needs --kafka-tls")
	case f.KafkaSASL == "" && f.KafkaUser+password != "":
		return nil, errors.New("--kafka-user and ATAJO_KAFKA_PASSWORD need --kafka-sasl: plain, scram-sha-256 or scram-sha-512")
	case f.KafkaSASL != "" && (f.KafkaUser == "" || password == ""):
		return nil, errors.New("--kafka-sasl needs --kafka-user, and ATAJO_KAFKA_PASSWORD or ATAJO_KAFKA_PASSWORD_FILE")
	}
	return &edge.Kafka{
		Brokers: f.Kafka, Topic: cmp.Or(f.KafkaTopic, defaultTopic), Compression: f.KafkaCompression, TLS: f.KafkaTLS, RootFile: f.KafkaRoot,
		SASL: strings.ToLower(f.KafkaSASL), User: f.KafkaUser, Password: password, // Kafka's own settings spell it in capitals
	}, nil
}

type archiveFlags struct {
	Archive         string `placeholder:"DIR" help:"Keep each click in hourly Parquet files, in a folder or at s3://BUCKET/PREFIX."`
	ArchiveEndpoint string `placeholder:"URL" help:"The S3 server, whose keys are ATAJO_ARCHIVE_ACCESS_KEY and ATAJO_ARCHIVE_SECRET_KEY."`
	ArchiveRegion   string `placeholder:"NAME" help:"The bucket's region (default: that of the endpoint, or what the server says)."`
}

// archive returns nil without --archive.
func (f archiveFlags) archive() (*edge.Archive, error) {
	return place("an archive", "archive", edge.Archive{Location: f.Archive, Endpoint: f.ArchiveEndpoint, Region: f.ArchiveRegion})
}
