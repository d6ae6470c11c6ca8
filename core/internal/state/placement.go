package state

import (
	"cmp"
	"errors"

	"atajo/core/internal/database"
)

// Once the cluster is divided, each row of a link is listed under its workspace. The default
// workspace has the IDs from before that without a list: they are all that are not listed as away.

// away stands in a key for all workspaces but the default one.
const away = uint64(WholeCluster)

// placeKeys returns the rows that list an ID in a workspace.
func (m meta) placeKeys(workspace uint32, id uint64) [][]byte {
	own, early := numberKey(tableRowIn, uint64(workspace), id), id < m.DividedBelow
	switch {
	case early && workspace == DefaultWorkspace:
		return nil
	case early:
		return [][]byte{own, numberKey(tableRowIn, away, id)}
	}
	return [][]byte{own}
}

// place lists a row that is new or has moved. An alias that a link has lost stays where the link was then.
func (t *txn) place(old, l *Link) (err error) {
	if !t.head.Divided() || l.Target != nil && !l.Deleted {
		return nil
	}
	workspace := l.Workspace
	switch {
	case l.Target != nil:
		target, err := t.link(*l.Target)
		if err != nil || old != nil && old.Deleted {
			return err
		}
		workspace = cmp.Or(target, l).Workspace
	case old == nil:
	case old.Workspace == l.Workspace:
		return nil
	default:
		err = t.noteMove(l.ID)
		for _, key := range t.head.placeKeys(old.Workspace, l.ID) {
			err = cmp.Or(err, t.batch.Delete(key, nil))
		}
	}
	for _, key := range t.head.placeKeys(workspace, l.ID) {
		err = cmp.Or(err, t.batch.Set(key, nil, nil))
	}
	return err
}

// noteMove lists a link for every node to take its statistics to the workspace that it is in now.
func (t *txn) noteMove(id uint64) error {
	if !t.head.Divided() {
		return nil
	}
	t.head.Moves++
	return t.put(numberKey(tableMove, t.head.Moves), id)
}

// Moved returns the links of some moves, from a number on. The first has the number 1.
func (r *Reader) Moved(from uint64, limit int) ([]uint64, error) {
	return collect[uint64](r.rows, database.From(numberKey(tableMove, from)), limit)
}

// Workspaces returns that of each link or tombstone, or a stand-in for an ID that has no row.
func (r *Reader) Workspaces(ids []uint64, missing uint32) ([]uint32, error) {
	workspaces := make([]uint32, len(ids))
	for i, id := range ids {
		l, err := r.link(id)
		if err != nil {
			return nil, err
		}
		if workspaces[i] = missing; l != nil {
			workspaces[i] = l.Workspace
		}
	}
	return workspaces, nil
}

// Home returns the workspace and the domain of a link or tombstone.
func (r *Reader) Home(id uint64) (workspace, domain uint32, found bool, err error) {
	l, err := r.link(id)
	if l == nil {
		return 0, 0, false, err
	}
	return l.Workspace, l.Domain, true, nil
}

// IDsIn shows visit, in order, the IDs of a workspace's links and tombstones, and perhaps of further aliases.
func (r *Reader) IDsIn(workspace uint32, visit func(id uint64) error) error {
	show := func(id uint64) error {
		if r.unwanted() {
			return database.ErrUnavailable
		}
		return visit(id)
	}
	if workspace == DefaultWorkspace {
		if err := r.earlyRows(func(id uint64, _ []byte) error { return show(id) }); err != nil {
			return err
		}
	}
	return r.listedIn(workspace, show)
}

func (r *Reader) listedIn(workspace uint32, visit func(id uint64) error) error {
	return r.scan(database.Prefixed(numberKey(tableRowIn, uint64(workspace))), func(key, _ []byte) error { return visit(lastNumber(key)) })
}

// earlyRows shows visit the rows that the default workspace has without a list.
func (r *Reader) earlyRows(visit visitRow) error {
	below := uint64(allIDs)
	if r.Divided() {
		below = r.DividedBelow
	}
	gone, err := r.from.NewIter(database.Prefixed(numberKey(tableRowIn, away)))
	if err != nil {
		return err
	}
	gone.First()
	err = r.scanLinks(0, below, func(id uint64, row []byte) error {
		if gone.Valid() && lastNumber(gone.Key()) == id {
			gone.Next()
			return gone.Error()
		}
		return visit(id, row)
	})
	return errors.Join(err, gone.Close())
}

// RowsIn is Rows for those of IDsIn, or for all if the workspace is nil.
func (r *Reader) RowsIn(workspace *uint32, visit func(*Link) error) error {
	if workspace == nil {
		return r.Rows(visit)
	}
	show := func(l *Link, err error) error {
		if r.unwanted() {
			return database.ErrUnavailable
		}
		if l == nil {
			return err
		}
		return visit(l)
	}
	if *workspace == DefaultWorkspace {
		if err := r.earlyRows(func(id uint64, row []byte) error { return show(decodeLink(id, row)) }); err != nil {
			return err
		}
	}
	return r.listedIn(*workspace, func(id uint64) error { return show(r.link(id)) })
}
