package index

import (
	"github.com/cockroachdb/pebble/v2"

	"atajo/core/internal/database"
	"atajo/internal/fields"
)

// A page is a run of a partition's dictionary: sized words in order, each followed
// by its sized postings. Its key holds its last word, or lastBound for the page
// that takes the words beyond all others.

// lookUp adds to found the slots of all the words that begin with prefix.
func (p *packer) lookUp(it *pebble.Iterator, partition uint64, prefix string, found *slotSet) error {
	return scan(it, pageKey(partition, prefix), numberKey(tablePartition, partition+1), func(_, page []byte) error {
		page, err := p.plain(page)
		if err != nil {
			return err
		}
		for f := (fields.Reader{Rest: page}); f.More(); {
			word, postings := f.Sized(), f.Sized()
			if f.Bad {
				return errDamaged
			}
			switch start := word[:min(len(word), len(prefix))]; {
			case string(start) == prefix:
				if err := found.addPostings(postings); err != nil {
					return err
				}
			case string(start) > prefix:
				return database.ErrStop
			}
		}
		return nil
	})
}

// pager rewrites pages. It reads them as they were when its iterator was opened,
// so it may revise a partition only once.
type pager struct {
	batch    *pebble.Batch
	it       *pebble.Iterator
	pageSize int

	packer          packer
	page, postings  []byte
	oldSlots, slots []uint16
}

// revise makes revisions, which are sorted by word, and rewrites only their pages.
func (p *pager) revise(partition uint64, revisions []revision) error {
	p.it.SetBounds(pageKey(partition, ""), numberKey(tablePartition, partition+1))
	for len(revisions) > 0 {
		bound, old, err := p.find(partition, revisions[0].word)
		if err != nil {
			return err
		}
		n := 1
		for n < len(revisions) && revisions[n].word <= bound {
			n++
		}
		if err := p.merge(old, revisions[:n]); err != nil {
			return err
		}
		if err := p.write(partition, bound); err != nil {
			return err
		}
		revisions = revisions[n:]
	}
	return nil
}

// find returns the page in which a word belongs.
func (p *pager) find(partition uint64, word string) (bound string, page []byte, err error) {
	if !p.it.SeekGE(pageKey(partition, word)) {
		return lastBound, nil, p.it.Error()
	}
	if page, err = p.it.ValueAndErr(); err == nil {
		page, err = p.packer.plain(page)
	}
	return pageBound(p.it.Key()), page, err
}

// merge sets p.page to the old page as revised, however long that is.
func (p *pager) merge(old []byte, revisions []revision) error {
	p.page = p.page[:0]
	for _, r := range revisions {
		before, postings, after, err := cutPage(old, r.word)
		if err != nil {
			return err
		}
		p.page, old = append(p.page, before...), after
		if err := p.appendRevised(postings, r); err != nil {
			return err
		}
	}
	p.page = append(p.page, old...)
	return nil
}

// cutPage returns a word's postings, if it has any, and the entries on each side.
func cutPage(page []byte, word string) (before, postings, after []byte, err error) {
	for f := (fields.Reader{Rest: page}); f.More(); {
		start := len(page) - len(f.Rest)
		switch found, postings := f.Sized(), f.Sized(); {
		case f.Bad:
			return nil, nil, nil, errDamaged
		case string(found) == word:
			return page[:start], postings, f.Rest, nil
		case string(found) > word:
			return page[:start], nil, page[start:], nil
		}
	}
	return page, nil, nil, nil
}

// appendRevised appends a word's entry to p.page, unless no link has it any more.
func (p *pager) appendRevised(postings []byte, r revision) (err error) {
	if p.oldSlots, err = parsePostings(p.oldSlots[:0], postings); err != nil {
		return err
	}
	if p.slots = r.apply(p.slots[:0], p.oldSlots); len(p.slots) > 0 {
		p.postings = appendPostings(p.postings[:0], p.slots)
		p.page = fields.AppendSized(fields.AppendSized(p.page, r.word), p.postings)
	}
	return nil
}

// write stores p.page in place of the page with a bound. It cuts off pages of
// pageSize while as much again is left, so that a split leaves no scrap.
func (p *pager) write(partition uint64, bound string) error {
	var last []byte
	page := p.page
	for f := (fields.Reader{Rest: page}); f.More(); {
		if last, _ = f.Sized(), f.Sized(); f.Bad {
			return errDamaged
		}
		if size := len(page) - len(f.Rest); size >= p.pageSize && len(f.Rest) >= p.pageSize {
			if err := p.batch.Set(pageKey(partition, string(last)), page[:size], nil); err != nil {
				return err
			}
			page = f.Rest
		}
	}
	// A word that is gone must not live on in a key.
	if len(page) > 0 && bound != lastBound && bound != string(last) {
		if err := p.batch.Delete(pageKey(partition, bound), nil); err != nil {
			return err
		}
		bound = string(last)
	}
	return put(p.batch, pageKey(partition, bound), page)
}
