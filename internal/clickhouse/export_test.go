package clickhouse

// Shrink makes few clicks enough for several rounds a day, and for sums.
func (s *Store) Shrink(round, heavy uint64) { s.roundClicks, s.heavyClicks = round, heavy }

// VisitorsOf is the estimate for a sketch with so many bits.
func VisitorsOf(bits uint64) uint64 { return visitorsOf(bits) }
