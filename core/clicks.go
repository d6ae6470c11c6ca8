package core

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"atajo/core/internal/peer"
	"atajo/core/internal/stats"
	"atajo/internal/clickhouse"
)

// openClicks opens the node's own store of statistics. With ClickHouse, that keeps the history
// that it has, and from then on only each link's total, so that a list of links need not read all their clicks.
func (c *Core) openClicks() (err error) {
	if house := c.cfg.ClickHouse; house != nil {
		if c.clickHouse, err = clickhouse.Open(house.URL, house.Password); err != nil {
			return err
		}
	}
	_ = os.RemoveAll(filepath.Join(c.cfg.Dir, peer.CopyFolder)) // left by a crash, if it is there
	cfg := stats.Config{Days: c.cfg.StatsDays, TotalsOnly: c.clickHouse != nil, Now: c.db.Now, Logger: c.cfg.Logger}
	if c.stats, err = stats.Open(filepath.Join(c.cfg.Dir, clicksFolder), cfg); err != nil {
		return explainClicks(c.cfg.Dir, err)
	}
	return nil
}

func explainClicks(dir string, err error) error {
	return fmt.Errorf("%w; to go on without these statistics, or with another node's, move %s away", err, filepath.Join(dir, clicksFolder))
}

func (c *Core) closeClicks() error {
	err := c.stats.Close()
	if c.clickHouse != nil {
		err = errors.Join(err, c.clickHouse.Close())
	}
	return err
}
