package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"atajo/core/internal/database"
	"atajo/internal/clicks"
)

const (
	// conversionWindow is how long after a click it can convert.
	conversionWindow = 90 * day
	// clickLead is how far ahead an edge's clock may be.
	clickLead = day
	// conversionLifetime outlasts the window of a conversion's click, so that no repeat can count.
	conversionLifetime = conversionWindow + clickLead

	maxConversionsOfClick = 100
	maxConversionsIn      = 5_000_000 // one workspace, within their lifetime
	maxConversionKinds    = 100       // of one link
)

// The parts of tableConverted, after a subject.
const (
	partKinds       = iota // its pairs of event and currency
	partConversions        // by the hash of their external IDs
	partClicks             // how many conversions each has
	partTallies
)

// Conversion is a lead or a sale. Times are Unix milliseconds.
type Conversion struct {
	Subject    clicks.Subject `cbor:"1,keyasint"`
	Click      [16]byte       `cbor:"2,keyasint"` // a hash of its ID
	ClickedAt  int64          `cbor:"3,keyasint"`
	Kind       ConversionKind `cbor:"4,keyasint"`
	ExternalID string         `cbor:"5,keyasint"`
	Amount     uint64         `cbor:"6,keyasint,omitzero"` // in ten-thousandths
	// Uncounted marks one whose visit was no click, and so has no part in a rate.
	Uncounted bool `cbor:"9,keyasint,omitzero"`

	// Apply sets these.
	Number uint64 `cbor:"7,keyasint,omitzero"` // the time in microseconds, raised if need be to pass the one before
	First  bool   `cbor:"8,keyasint,omitzero"` // of its click
}

// Time returns when the conversion was posted.
func (c *Conversion) Time() int64 { return int64(c.Number / 1000) }

// ConversionKind is what conversions must share to be added up.
type ConversionKind struct {
	Event    string `cbor:"1,keyasint"`
	Currency string `cbor:"2,keyasint,omitzero"`
	Rule     uint16 `cbor:"3,keyasint,omitzero"`
	Variant  string `cbor:"4,keyasint,omitzero"`
}

// Posting is a line of the list of all conversions. It outlives an erasure, and so only says where one is.
type Posting struct {
	Number    uint64         `cbor:"1,keyasint"`
	Subject   clicks.Subject `cbor:"2,keyasint"`
	External  [16]byte       `cbor:"3,keyasint"`
	Workspace uint32         `cbor:"4,keyasint,omitzero"` // the link's, at the time
}

// Time returns when it was made.
func (p Posting) Time() int64 { return int64(p.Number / 1000) }

func postingKey(number uint64) []byte { return numberKey(tablePosting, number) }

func convertedKey(subject clicks.Subject, part byte, rest ...byte) []byte {
	return append(append(numberKey(tableConverted, uint64(subject)), part), rest...)
}

func (p Posting) conversionKey() []byte {
	return convertedKey(p.Subject, partConversions, p.External[:]...)
}

// countKey is that of the number of the workspace's postings.
func (p Posting) countKey() []byte { return numberKey(tableExternal, uint64(p.Workspace)) }

func (p Posting) externalKey() []byte { return append(p.countKey(), p.External[:]...) }

func (c *Conversion) clickKey() []byte { return convertedKey(c.Subject, partClicks, c.Click[:]...) }

// ConversionAt returns the one that was posted under a number, or nil if it has been erased or forgotten.
func (r rows) ConversionAt(number uint64) (*Conversion, error) {
	var p Posting
	if found, err := r.get(postingKey(number), &p); !found {
		return nil, err
	}
	return r.conversion(p)
}

func (r rows) conversion(p Posting) (*Conversion, error) {
	var c Conversion
	if found, err := r.get(p.conversionKey(), &c); !found {
		return nil, err
	}
	return &c, nil
}

// PostingsAfter shows visit those that follow a number, until it returns false.
func (r rows) PostingsAfter(number uint64, visit func(*Posting) bool) error {
	return each(r, database.From(postingKey(number+1)), func(p *Posting) (bool, error) { return visit(p), nil })
}

// convert is safe to repeat: it then returns the conversion as it was first stored.
func (t *txn) convert(c Conversion) (Result, error) {
	l, err := t.Counting(c.Subject)
	if l == nil || !t.rights.Knows(l.Workspace) {
		return Result{}, cmp.Or(err, error(ErrNoClick))
	}
	if err := t.head.CheckSight(t.rights, l); err != nil {
		return Result{}, err
	}
	hash := sha256.Sum256(slices.Concat(t.head.CodeKey[:], []byte(c.ExternalID)))
	p := Posting{Number: max(t.head.LastConversion+1, EntryNumber(t.now)), Subject: c.Subject, External: [16]byte(hash[:]), Workspace: l.Workspace}
	switch old, err := t.postedBefore(p); {
	case err != nil:
		return Result{}, err
	case old == nil:
	case old.Click != c.Click || old.Kind != c.Kind || old.Amount != c.Amount:
		return Result{}, ErrOtherConversion.of("externalId", c.ExternalID)
	default:
		return Result{Conversion: old, Outcomes: []Outcome{{Link: l, Reused: true}}}, nil
	}

	var ofClick, inWorkspace int
	var kinds []ConversionKind
	_, clickErr := t.get(c.clickKey(), &ofClick)
	_, countErr := t.get(p.countKey(), &inWorkspace)
	_, kindsErr := t.get(convertedKey(c.Subject, partKinds), &kinds)
	if kind := (ConversionKind{Event: c.Kind.Event, Currency: c.Kind.Currency}); !slices.Contains(kinds, kind) {
		kinds = append(kinds, kind)
	}
	switch age := t.now - c.ClickedAt; {
	case clickErr != nil || countErr != nil || kindsErr != nil:
		return Result{}, cmp.Or(clickErr, countErr, kindsErr)
	case age > conversionWindow.Milliseconds() || -age > clickLead.Milliseconds():
		return Result{}, ErrClickTooOld.of("clickId", "")
	case ofClick >= maxConversionsOfClick:
		return Result{}, ErrClickFull.of("clickId", "")
	case len(kinds) > maxConversionKinds:
		return Result{}, ErrManyEvents.of("event", c.Kind.Event)
	case inWorkspace >= maxConversionsIn:
		return Result{}, ErrManyConversions.of("externalId", "")
	}
	if err := t.chargeEdit(0); err != nil {
		return Result{}, err
	}
	c.Number, c.First, t.head.LastConversion = p.Number, ofClick == 0 && !c.Uncounted, p.Number
	return Result{Conversion: &c, Outcomes: []Outcome{{Link: l}}}, errors.Join(
		t.put(p.conversionKey(), c), t.put(postingKey(p.Number), p), t.put(p.externalKey(), p.Number), t.put(p.countKey(), inWorkspace+1),
		t.put(c.clickKey(), ofClick+1), t.put(convertedKey(c.Subject, partKinds), kinds), t.tally(&c, c.quarter(), (*Tally).add),
	)
}

// postedBefore returns the conversion that has a posting's external ID, or nil. That is one of
// the same link, wherever it was then, or one of a link that is still in the workspace.
func (t *txn) postedBefore(p Posting) (*Conversion, error) {
	if old, err := t.conversion(p); old != nil || err != nil {
		return old, err
	}
	var number uint64
	if found, err := t.get(p.externalKey(), &number); !found {
		return nil, err
	}
	old, err := t.ConversionAt(number)
	if old == nil {
		return nil, err
	}
	if l, err := t.Counting(old.Subject); l == nil || l.Workspace != p.Workspace {
		return nil, err
	}
	return old, nil
}

// forgetConversion leaves of a conversion only its part in the tally of a day.
func (t *txn) forgetConversion(key, value []byte) error {
	var p Posting
	if err := decode(value, &p); err != nil {
		return err
	}
	var count int
	var latest uint64
	_, countErr := t.get(p.countKey(), &count)
	_, latestErr := t.get(p.externalKey(), &latest)
	c, err := t.conversion(p)
	if err = errors.Join(err, countErr, latestErr, t.batch.Delete(key, nil), t.put(p.countKey(), count-1)); count == 1 {
		err = errors.Join(err, t.batch.Delete(p.countKey(), nil))
	}
	if latest == p.Number {
		err = errors.Join(err, t.batch.Delete(p.externalKey(), nil))
	}
	if c == nil {
		return err
	}
	return errors.Join(err, t.batch.Delete(p.conversionKey(), nil), t.batch.Delete(c.clickKey(), nil),
		t.tally(c, c.quarter(), (*Tally).subtract), t.tally(c, c.quarter()/quartersInDay*quartersInDay+quartersInDay/2, (*Tally).add))
}

func convertedSpan(first, past clicks.Subject) database.Span {
	return database.Span{From: numberKey(tableConverted, uint64(first)), Before: numberKey(tableConverted, uint64(past))}
}

func (t *txn) eraseConversions(subject clicks.Subject) error {
	var kinds []ConversionKind
	if found, err := t.get(convertedKey(subject, partKinds), &kinds); !found {
		return err
	}
	all := convertedSpan(subject, subject+1)
	return t.batch.DeleteRange(all.From, all.Before, nil)
}

func subjectIn(key []byte) clicks.Subject {
	return clicks.Subject(binary.BigEndian.Uint64(key[1:]))
}
