package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// commonFlags returns the flags that a server's help shows first, in order.
func commonFlags(command string) []string {
	return strings.Fields(map[string]string{
		"serve": "base-url dashboard-url data listen api-listen acme-email tls-listen tls-cert tls-key trusted-proxy",
		"core":  "base-url dashboard-url data api-listen cluster-listen advertise join bootstrap-expect id acme-email",
		"edge":  "core data listen tls-listen tls-cert tls-key public-ip location trusted-proxy log-level",
	}[command])
}

// flagGroups returns the headings for a server's other flags, in order.
func flagGroups() []struct{ title, flags string } {
	return []struct{ title, flags string }{
		{"Visitors", "pages redirect-limit link-mib geoip no-http3"},
		{"Admin API", "dashboard-listen api-tls-cert api-tls-key anonymous trusted-proxy"},
		{"Signing in", "sign-in oidc-issuer oidc-client-id"},
		{"Certificates from ACME", "acme-challenge acme-ca acme-root acme-port"},
		{"Rules for links", "allow-scheme reserved-slug allow-offensive-slugs"},
		{"Checks of destinations", "blocklist check-dns check-resolver threat-api check-timeout check-failure allow-fetch"},
		{"Statistics", "no-clicks stats-days spool-mib clickhouse"},
		{"Clicks to Kafka", "kafka kafka-topic kafka-tls kafka-root kafka-sasl kafka-user kafka-compression"},
		{"Clicks to Parquet files", "archive archive-endpoint archive-region"},
		{"Continuous backup", "backup-to backup-retention backup-endpoint backup-region"},
		{"More links than an edge holds", "link-disk-mib cold-reads link-store link-store-endpoint link-store-region"},
		{"Logs and metrics", "log-level log-format metrics-listen"},
		{"Cluster", "id cluster-listen advertise join bootstrap-expect publish folder"},
		{"This edge in geographic DNS", "public-ip location region weight health-url drain-time"},
		{"DNS responder", "dns-listen ns zone-file pin dns-rate-limit"},
	}
}

// groupServerFlags orders the servers' help. Tags cannot, since the servers share their
// structs of flags, and differ in which flags are common.
func groupServerFlags(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		order := commonFlags(command.Name)
		if len(order) == 0 {
			continue
		}
		for _, group := range flagGroups() {
			for name := range strings.FieldsSeq(group.flags) {
				i := slices.IndexFunc(command.Flags, func(f *kong.Flag) bool { return f.Name == name })
				if i >= 0 && !slices.Contains(order, name) {
					command.Flags[i].Group = &kong.Group{Key: group.title, Title: group.title + ":"}
					order = append(order, name)
				}
			}
		}
		slices.SortStableFunc(command.Flags, func(a, b *kong.Flag) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	}
	return nil
}
