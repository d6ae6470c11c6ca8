package password

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// Bounds on a stored hash. The upper ones leave room to raise the cost, yet keep
// a damaged record from exhausting an edge.
const (
	maxStored    = 256
	maxMemoryKiB = 64 << 10
	maxPasses    = 4
	maxLanes     = 4
	minSaltSize  = 8
	minKeySize   = 16
)

const (
	phcPrefix = "$argon2id$v=19$"
	phcCost   = "m=%d,t=%d,p=%d"
)

// phc is a hash in its parts. It is stored as
//
//	$argon2id$v=19$m=MEMORY,t=PASSES,p=LANES$SALT$KEY
//
// with the salt and the key in unpadded base 64.
type phc struct {
	memoryKiB, passes uint32
	lanes             uint8
	salt, key         []byte
}

func (h phc) String() string {
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(phcPrefix+phcCost+"$%s$%s", h.memoryKiB, h.passes, h.lanes, encode(h.salt), encode(h.key))
}

// parsePHC accepts only what String writes, and only within the bounds.
func parsePHC(stored []byte) (h phc, ok bool) {
	if len(stored) > maxStored {
		return phc{}, false
	}
	text := string(stored)
	parts := strings.Split(strings.TrimPrefix(text, phcPrefix), "$")
	if len(parts) != 3 {
		return phc{}, false
	}
	_, costErr := fmt.Sscanf(parts[0], phcCost, &h.memoryKiB, &h.passes, &h.lanes)
	salt, saltErr := base64.RawStdEncoding.DecodeString(parts[1])
	key, keyErr := base64.RawStdEncoding.DecodeString(parts[2])
	h.salt, h.key = salt, key
	return h, errors.Join(costErr, saltErr, keyErr) == nil && h.bounded() && h.String() == text
}

func (h phc) bounded() bool {
	return 1 <= h.lanes && h.lanes <= maxLanes &&
		1 <= h.passes && h.passes <= maxPasses &&
		8*uint32(h.lanes) <= h.memoryKiB && h.memoryKiB <= maxMemoryKiB && // Argon2 needs 8 KiB a lane
		len(h.salt) >= minSaltSize && len(h.key) >= minKeySize
}
