package continuous

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"atajo/core/internal/state"
	"atajo/internal/admin"
	"atajo/internal/sys/metrics"
)

const (
	recordSetting = "backup/status"
	keptBeats     = 32
)

// record is what the leader tells the cluster with each beat. Its times are Unix nanoseconds.
type record struct {
	Epoch       uint64  `json:"epoch,string"`
	To          string  `json:"to"`
	Time        int64   `json:"time"`
	Beats       []int64 `json:"beats"` // the latest, which rise
	SavedAt     int64   `json:"savedAt,omitempty"`
	VerifiedAt  int64   `json:"verifiedAt,omitempty"`
	Error       string  `json:"error,omitempty"`
	VerifyError string  `json:"verifyError,omitempty"`
}

// record returns the latest that this node has, without what holds only for another epoch or place.
func (w *Writer) record() (r record) {
	setting, _, _ := w.db.LocalSetting(recordSetting) // a store that cannot be read stops the node
	if json.Unmarshal(setting.Value, &r) != nil || r.Epoch != w.db.Head().Origin.Epoch {
		return record{}
	}
	if w.cfg.Store != nil && r.To != w.cfg.Location {
		return record{Beats: r.Beats}
	}
	return r
}

func (t *term) standing() record {
	return record{
		Epoch: t.epoch, To: t.cfg.Location, Time: t.now(), SavedAt: t.savedAt.Load(), VerifiedAt: t.verifiedAt.Load(),
		Error: cmp.Or(t.shipError.Get(), t.baseError.Get()), VerifyError: t.verifyError.Get(),
	}
}

// hasNews reports whether the other nodes should not wait for the next beat.
func (t *term) hasNews() bool {
	now, told := t.standing(), t.record()
	return time.Duration(now.Time-told.Time).Abs() >= 2*beatInterval || now.VerifiedAt != told.VerifiedAt || now.VerifyError != told.VerifyError ||
		(now.SavedAt == 0) != (told.SavedAt == 0) || (now.Error == "") != (told.Error == "")
}

// tell stores how the backup stands in the cluster's state, perhaps with a new beat, which it returns.
func (t *term) tell(ctx context.Context, beating bool) (beat int64, err error) {
	r := t.standing()
	if r.Beats = t.record().Beats; beating {
		// Two copies of the data must not count alike, as they would after a clock that was ahead.
		beat = slices.Max(append([]int64{r.Time}, r.Beats...)) + 1 + rand.Int64N(int64(time.Second))
		r.Beats = append(r.Beats[max(0, len(r.Beats)-keptBeats+1):], beat)
	}
	value, err := json.Marshal(r)
	if err != nil {
		return 0, err
	}
	return beat, t.db.Put(ctx, state.Put{Name: recordSetting, Value: value})
}

func describe(err error) string {
	if err == nil {
		return ""
	}
	return fmt.Sprintf("%.500s", err)
}

// Status returns nil if neither this node nor the leader has a place to back up to. Only the
// leader's is current; the others' is up to a beat old.
func (w *Writer) Status() *admin.Backup {
	r, now := w.record(), w.db.Now()
	if t := w.term.Load(); t != nil {
		r = t.standing()
	}
	if w.cfg.Store == nil && (r.Time == 0 || now.Sub(time.Unix(0, r.Time)).Abs() > 6*beatInterval) {
		return nil
	}
	status := &admin.Backup{To: cmp.Or(r.To, w.cfg.Location), Error: cmp.Or(r.Error, r.VerifyError), AgeSeconds: int64(time.Since(w.opened).Seconds())}
	if r.SavedAt != 0 {
		status.SavedAt = time.Unix(0, r.SavedAt).UTC()
		status.AgeSeconds = max(0, int64(now.Sub(status.SavedAt).Seconds()))
	}
	if r.VerifiedAt != 0 {
		status.VerifiedAt = time.Unix(0, r.VerifiedAt).UTC()
	}
	return status
}

// AddMetrics adds those of the backup, which have no samples while there is none.
func (w *Writer) AddMetrics(m metrics.Set) {
	gauge := func(name, help string, read func(*admin.Backup) float64) {
		m.Gauge(name, help, func(emit metrics.Emit) {
			if status := w.Status(); status != nil {
				emit(read(status))
			}
		})
	}
	gauge("backup_age_seconds", "Time since the continuous backup last had every write.", func(b *admin.Backup) float64 { return float64(b.AgeSeconds) })
	gauge("backup_failing", "1 while it cannot be written, or has failed its verification.", func(b *admin.Backup) float64 { return metrics.Truth(b.Error != "") })
	gauge("backup_verified_timestamp_seconds", "When it last passed its verification; 0 before that.", func(b *admin.Backup) float64 { return float64(max(0, b.VerifiedAt.Unix())) })
}
