package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"atajo/core/internal/database"
	"atajo/internal/link"
)

// duplicates reports whether a link can stand in for another: they have one workspace, owner and domain, and
// answer every visitor alike. Being held makes no difference, since a new link would only join the queue.
func (l *Link) duplicates(other *Link) bool {
	a, b := l.Options, other.Options
	a.RedirectStatus, b.RedirectStatus = cmp.Or(a.RedirectStatus, link.DefaultStatus), cmp.Or(b.RedirectStatus, link.DefaultStatus)
	return l.Workspace == other.Workspace && l.Domain == other.Domain && l.Owner == other.Owner && l.Password == other.Password && l.gone() == other.gone() &&
		!slices.ContainsFunc(link.AllOptions(), func(o link.Option) bool { return o.DecidesVisit && o.Differs(&a, &b) })
}

// fingerprint is the key under which a link's duplicates are found, and so a stored format. Nobody
// can fill the rows of one fingerprint with other links, which would slow the lookup.
func (l *Link) fingerprint() uint64 {
	record := l.Record()
	record.UsedUp = false
	if record.Alias, record.NoCode, record.ExactCase, record.Generation = nil, false, false, 0; record.Review == link.Held {
		record.Review, record.Advisory = 0, 0
	}
	b := binary.AppendUvarint(make([]byte, 0, 32+len(l.Owner)+len(l.LongURL)), uint64(len(l.Owner)))
	if b = record.Append(append(b, l.Owner...)); l.Workspace != DefaultWorkspace {
		b = binary.BigEndian.AppendUint32(b, l.Workspace)
	}
	sum := sha256.Sum256(b)
	return binary.BigEndian.Uint64(sum[:])
}

// shortFingerprint is how many bytes of a fingerprint a key has at level 2. Among six billion
// links, one lookup in 200 then reads a link that only shares those.
const shortFingerprint = 5

func duplicatePrefix(fingerprint uint64, short bool) []byte {
	if short {
		return numberKey(tableDuplicate, fingerprint)[:1+shortFingerprint]
	}
	return numberKey(tableDuplicate, fingerprint)
}

func (l *Link) duplicateKey(short bool) []byte {
	if !l.counted() {
		return nil
	}
	return binary.BigEndian.AppendUint64(duplicatePrefix(l.fingerprint(), short), l.ID)
}

// duplicate returns the oldest link that can stand in for a new one, or nil. For one
// with an alias, only the link at that alias can.
func (t *txn) duplicate(l *Link) (duplicate *Link, err error) {
	consider := func(other *Link, err error) error {
		if err == nil && other.counted() && other.duplicates(l) {
			duplicate = other
		}
		return err
	}
	if l.Alias != "" {
		err = consider(t.resolve(&t.head.meta, Address{l.Domain, l.Alias}))
		return duplicate, err
	}
	err = t.scan(database.Prefixed(duplicatePrefix(l.fingerprint(), t.head.Level() >= 2)), func(key, _ []byte) error {
		if err := consider(t.link(lastNumber(key))); err != nil || duplicate == nil {
			return err
		}
		return database.ErrStop
	})
	return duplicate, err
}
