// Package faulttest holds a cluster of real processes to its guarantees while they
// are killed, paused, cut off from each other, robbed of their disks and given wrong clocks.
//
// TestIntegrationFaults is short by default. A seed fixes the faults, though not how they
// fall between the requests. For a long run that keeps its logs:
//
//	go test -tags integration ./internal/e2e/faulttest -run TestIntegrationFaults -v -timeout 1h -artifacts -faults 500 -mixed 100 -seed 7
package faulttest
