package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"atajo/snapshot"
)

type snapshotCommand struct {
	Inspect inspectCommand `cmd:"" help:"List a snapshot's files and sizes."`
	Verify  verifyCommand  `cmd:"" help:"Check every byte and record of a snapshot."`
}

type snapshotArgument struct {
	Path string `arg:"" optional:"" help:"A data folder, a snapshot folder or a file in one (default: the data folder)."`
	JSON bool   `help:"Print JSON."`
	dataFlag
}

// each calls f for every snapshot at the path. A running server may retire a file
// meanwhile, and then f gets the newer manifest.
func (a snapshotArgument) each(f func(dir string, m snapshot.Manifest) error) error {
	root := cmp.Or(a.Path, a.Data)
	if info, err := os.Stat(root); err != nil {
		return err
	} else if !info.IsDir() {
		root = filepath.Dir(root)
	}
	var failures []error
	for _, folder := range []string{".", "snapshot", "core/snapshot", "edge/snapshot"} {
		dir := filepath.Join(root, folder)
		if _, err := os.Stat(filepath.Join(dir, snapshot.ManifestName)); err != nil {
			continue
		}
		m, err := snapshot.ReadManifest(dir)
		for seen := ""; err == nil && m.Journal != seen; {
			seen, err = m.Journal, f(dir, m)
			if newer, _ := snapshot.ReadManifest(dir); errors.Is(err, os.ErrNotExist) && newer.Journal != "" && newer.Journal != seen {
				m, err = newer, nil
			}
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", dir, err)
		}
		failures = append(failures, err)
	}
	if len(failures) == 0 {
		return fmt.Errorf("there is no %s in %s; give a data folder or a snapshot folder", snapshot.ManifestName, root)
	}
	return errors.Join(failures...)
}

// snapshotReport is what inspect prints.
type snapshotReport struct {
	Folder         string            `json:"folder"`
	Change         uint64            `json:"change"`
	Links          uint64            `json:"links"`
	MappedBytes    uint64            `json:"mappedBytes"`
	ColdBytes      uint64            `json:"coldBytes,omitempty"`
	JournalChanges int               `json:"journalChanges"`
	JournalBytes   int64             `json:"journalBytes"`
	Manifest       snapshot.Manifest `json:"manifest"`
}

func newSnapshotReport(dir string, m snapshot.Manifest) (r snapshotReport, err error) {
	r = snapshotReport{Folder: dir, Manifest: m}
	for _, s := range m.Names {
		r.MappedBytes += s.Size
	}
	for _, s := range m.Links {
		if m.Cold(s) {
			r.ColdBytes += s.Size
		} else {
			r.MappedBytes += s.Size
		}
	}
	r.JournalBytes, err = snapshot.ReadJournal(dir, m, func(f snapshot.Frame) error {
		r.Change, r.Links, r.JournalChanges = f.Position.Change, f.Position.Links, r.JournalChanges+len(f.Changes)
		return nil
	})
	return r, err
}

type inspectCommand struct{ snapshotArgument }

func (i *inspectCommand) Run(c console) error {
	var reports []snapshotReport
	err := i.each(func(dir string, m snapshot.Manifest) error {
		r, err := newSnapshotReport(dir, m)
		reports = append(slices.DeleteFunc(reports, func(old snapshotReport) bool { return old.Folder == dir }), r)
		return err
	})
	if err != nil {
		return err
	}
	return c.print(i.JSON, reports, func(w io.Writer) {
		for _, r := range reports {
			m := r.Manifest
			fmt.Fprintf(w, "%s\ncluster %s, epoch %d, change %d, %s, %d bytes mapped\n\n",
				r.Folder, m.Origin.Cluster, m.Origin.Epoch, r.Change, count(r.Links, "link"), r.MappedBytes)
			fmt.Fprintln(w, "FILE\tTHROUGH\tENTRIES\tBYTES\tPER ENTRY")
			for _, s := range slices.Concat(m.Links, m.Names) {
				if m.LinkSegment(s.First) == s && m.Cold(s) {
					s.Name += " (cold)"
				}
				fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%.1f\n", s.Name, s.Through, s.Count, s.Size, float64(s.Size)/float64(max(s.Count, 1)))
			}
			fmt.Fprintf(w, "%s\t%d\t%d\t%d\t\n\n", m.Journal, r.Change, r.JournalChanges, r.JournalBytes)
		}
	})
}

type verifyCommand struct{ snapshotArgument }

func (v *verifyCommand) Run(c console) error {
	var intact []snapshotReport
	err := v.each(func(dir string, m snapshot.Manifest) error {
		r, err := newSnapshotReport(dir, m)
		for _, s := range m.Names {
			err = errors.Join(err, m.Check(dir, s.Name))
		}
		for _, s := range m.Links {
			if m.Cold(s) {
				err = errors.Join(err, m.Check(dir, s.OutlineName()))
			} else {
				err = errors.Join(err, verifyLinks(dir, m.Origin, s))
			}
		}
		if err == nil {
			intact = append(intact, r)
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.print(v.JSON, intact, func(w io.Writer) {
		for _, r := range intact {
			fmt.Fprintf(w, "%s is intact: %s at change %d\n", r.Folder, count(r.Links, "link"), r.Change)
		}
		if len(intact) > 1 && intact[0].Change != intact[1].Change {
			fmt.Fprintln(w, "The numbers differ because the core publishes in steps; its later changes are in its store.")
		}
	})
}

func verifyLinks(dir string, origin snapshot.Origin, s snapshot.Segment) error {
	links, err := snapshot.OpenLinks(dir, origin, s)
	if err != nil {
		return err
	}
	return errors.Join(links.Verify(), links.Close())
}
