package view_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain makes the properties repeatable. -rapid.seed=0 explores new cases.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}
