package cluster

import (
	"atajo/core/internal/service"
	"atajo/internal/admin"
)

// Backup returns how the continuous backup stands, or nil if there is none. It asks no other node.
func (s *Service) Backup(principal service.Principal) (*admin.Backup, error) {
	if err := principal.Require(service.Observe); err != nil {
		return nil, err
	}
	return s.cfg.Backup(), nil
}
