package importfile

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"atajo/internal/sys/text"
)

var sqlStatement = regexp.MustCompile(`(?i)^((INSERT( IGNORE)?|REPLACE) +INTO +\S+ *(\(|VALUES)|CREATE TABLE (IF NOT EXISTS )?\S+ *\(|-- (MySQL|MariaDB|phpMyAdmin SQL) dump)`)

func isDump(head []line) bool {
	for _, l := range head {
		if sqlStatement.MatchString(l.text) {
			return true
		}
		if strings.Contains(l.text, "://") && !strings.HasPrefix(l.text, "--") && !isComment(l) {
			break // the first link shows what the file is
		}
	}
	return false
}

var errStop = errors.New("enough has been read")

// dump is one pass over a MySQL dump, for YOURLS' table of links.
type dump struct {
	sqlScanner
	visit func(record) bool // gets the names of the table's columns, and then its rows

	created      string // the latest table, which has
	createdNames []string
	links        string // the table of links, once it has had a row, which has
	linkNames    []string
	guard        string // a table or an option of a plugin that may restrict links
}

func readDump(src *source, visit func(record) bool) (*dump, error) {
	r, done, err := src.unpack()
	if err != nil {
		return nil, err
	}
	defer done()
	d := &dump{sqlScanner: sqlScanner{r: bufio.NewReader(text.NewReader(r)), line: 1}, visit: visit}
	for d.err == nil && err == nil {
		err = d.statement()
	}
	if errors.Is(err, errStop) {
		return d, nil
	}
	return d, errors.Join(err, d.failure())
}

func (f *File) openDump(src *source, style style) error {
	var head []record
	d, err := readDump(src, func(rec record) bool {
		if len(head) < headRows {
			head = append(head, rec)
		}
		return true
	})
	switch {
	case err != nil:
		return err
	case head == nil:
		return badFile("is an SQL dump with no rows in YOURLS' table of links, which has the columns keyword and url; save the links as CSV")
	case d.guard != "" && !style.assumePublic:
		return &Problem{"assumePublic", fmt.Errorf("the dump's %.80q may say who can open a link, or when, and every link would be public; "+
			`save the links as CSV and mark those in a column named "Password", or confirm that there are none with --assume-public`, d.guard)}
	}
	t, err := newTable(head, style)
	if err != nil {
		return err
	}
	f.Format = "YOURLS SQL dump"
	return f.openTable(t, func(yield func(record, error) bool) {
		if _, err := readDump(src, func(rec record) bool { return yield(rec, nil) }); err != nil {
			yield(record{}, err)
		}
	})
}

// statement reads a CREATE TABLE or an INSERT as far as it matters, and passes over any other.
func (d *dump) statement() error {
	// A message of mysqldump's may have been saved before a statement, with no semicolon after it.
	begins := func(t sqlToken) bool { return t.is("insert") || t.is("replace") || t.is("create") }
	token := d.next()
	for !token.endsStatement() && !begins(token) {
		token = d.next()
	}
	inserts := !token.is("create")
	var table string
	for !token.endsStatement() && !token.is("(") && !token.is("values") {
		table, token = token.text, d.next()
	}
	var names []string
	if token.is("(") {
		items, err := d.list()
		if err != nil {
			return err
		}
		for _, item := range items {
			if len(item) > 0 && !slices.ContainsFunc([]string{"primary", "key", "unique", "index", "constraint", "fulltext"}, item[0].is) {
				names = append(names, prefix(item[0].text, maxRow))
			}
		}
		if !inserts {
			d.created, d.createdNames = table, names
			return nil
		}
		token = d.next()
	}
	if !token.is("values") {
		return nil
	}
	if names == nil && table == d.created {
		names = d.createdNames
	} else if names == nil && strings.HasSuffix(table, "url") {
		names = []string{"keyword", "url", "title", "timestamp", "ip", "clicks"}
	}
	return d.rows(table, names)
}

func (d *dump) rows(table string, names []string) error {
	ofLinks := slices.Contains(names, "keyword") && slices.Contains(names, "url")
	switch {
	case !ofLinks:
	case d.links == "":
		if d.links, d.linkNames = table, names; !d.visit(record{cells: slices.Clone(names)}) {
			return errStop
		}
	case table != d.links || !slices.Equal(names, d.linkNames):
		return badFile("has two tables of links, %.80q and %.80q; dump them one by one", d.links, table)
	}
	for {
		opening := d.next()
		if !opening.is("(") {
			return d.cutOff()
		}
		items, err := d.list()
		if err != nil && !errors.Is(err, errTooLong) {
			return err
		}
		rec := record{number: opening.line, err: err}
		for _, item := range items {
			rec.cells = append(rec.cells, valueOf(item))
		}
		switch {
		case !ofLinks:
			d.noteGuard(table, rec)
		case !utf8.ValidString(strings.Join(rec.cells, " ")):
			return notUTF8(rec.number)
		case !d.visit(rec):
			return errStop
		}
		switch next := d.next(); {
		case next.is(","):
		case ofLinks && !next.endsStatement() && !next.is("on"):
			return badFile("is an SQL dump with %.40q in line %d, where a comma or a semicolon must follow a link", next.text, next.line)
		default:
			return nil
		}
	}
}

// noteGuard looks at a row of another table, where plugins keep passwords and expiries.
func (d *dump) noteGuard(table string, rec record) {
	option := strings.ToLower(rec.cell(1))
	if strings.HasSuffix(table, "options") && (strings.Contains(option, "protect") || strings.Contains(option, "password")) {
		d.guard = rec.cell(1)
	} else if !strings.HasSuffix(table, "_log") && mayRestrict(table, content{set: 1}) {
		d.guard = table
	}
}

// valueOf returns the text of a literal, which may have a character set before it.
func valueOf(item []sqlToken) (value string) {
	for _, token := range item {
		if token.quoted {
			return strings.TrimSpace(token.text)
		}
		value += token.text
	}
	if digits, isHex := strings.CutPrefix(value, "0x"); isHex {
		if decoded, err := hex.DecodeString(digits); err == nil {
			return string(decoded)
		}
	}
	if strings.EqualFold(value, "null") {
		return ""
	}
	return value
}
