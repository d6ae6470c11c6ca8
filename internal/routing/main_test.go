package routing

import (
	"testing"

	"atajo/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }
