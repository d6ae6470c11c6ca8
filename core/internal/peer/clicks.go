package peer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"atajo/core/internal/stats"
	"atajo/internal/clicks"
	"atajo/internal/sys/disk"
	"atajo/internal/sys/listen"
	"atajo/internal/wire"
)

// maxDeliveries bounds the memory that batches take while they wait for the store.
const maxDeliveries = 8

func (s *Server) deliver(w http.ResponseWriter, r *http.Request) error {
	defer s.deliveries.Add(-1)
	if s.deliveries.Add(1) > maxDeliveries {
		return errors.New("this node is busy with other batches of clicks")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
	raw, err := io.ReadAll(io.LimitReader(r.Body, clicks.MaxBatch))
	if err != nil {
		return err
	}
	if err = s.Reports.Count(r.Context(), raw); hopeless(err) {
		return fmt.Errorf("%w: %w", wire.ErrBadRequest, err)
	}
	if err == nil {
		wire.WriteJSON(w, nil)
	}
	return err
}

// hopeless reports whether there is no use in offering this node a batch again.
func hopeless(err error) bool {
	return errors.Is(err, clicks.ErrMalformed) || errors.Is(err, stats.ErrMisdated)
}

func (s *Server) receipts(_ *http.Request, batches []clicks.BatchID) (any, error) {
	if len(batches) > wire.MaxReceipts {
		return nil, fmt.Errorf("%w: more than %d batches", wire.ErrBadRequest, wire.MaxReceipts)
	}
	receipts := make([]wire.Receipt, len(batches))
	for i, id := range batches {
		here := s.Stats.Has(id)
		receipts[i] = wire.Receipt{Here: here, Safe: s.Dial == nil && here || s.holders.majorityHas(id, s.Name, here)}
	}
	return receipts, nil
}

func (s *Server) marks(_ *http.Request) (any, error) {
	return s.Stats.Status(), nil
}

func (s *Server) log(w http.ResponseWriter, r *http.Request) error {
	var wanted stats.Marks
	if err := wire.ReadJSON(r.Body, &wanted); err != nil {
		return err
	}
	body := wire.Compress(listen.Stream(w))
	err := s.Stats.Logged(wanted, func(raw []byte) error {
		_, err := body.Write(append(binary.AppendUvarint(nil, uint64(len(raw))), raw...))
		return err
	})
	if errors.Join(err, body.Close()) != nil {
		panic(http.ErrAbortHandler) // or the asker would take the rest for trimmed
	}
	return nil
}

func (s *Server) store(w http.ResponseWriter, _ *http.Request) error {
	if !s.copying.TryLock() {
		return errors.New("this node is sending its statistics to another")
	}
	defer s.copying.Unlock()
	dir := filepath.Join(s.DB.Dir, CopyFolder)
	defer os.RemoveAll(dir)
	if err := s.Stats.Checkpoint(dir); err != nil {
		return err
	}
	body := wire.Compress(listen.Stream(w))
	defer body.Close()
	_ = disk.Pack(body, dir, s.Stats.CheckFile) // an archive that is cut short does not unpack
	return nil
}
