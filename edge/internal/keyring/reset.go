package keyring

import (
	"crypto/rand"
	"os"

	"atajo/internal/sys/disk"
)

// ResetKey returns the key of QUIC's stateless resets that is kept at path, and makes one if there
// is none. The key is usable even with an error, but will not outlast the process.
func ResetKey(path string) (*[32]byte, error) {
	key := new([32]byte)
	if stored, _ := os.ReadFile(path); len(stored) == len(key) {
		return (*[32]byte)(stored), nil
	}
	rand.Read(key[:])
	return key, disk.WriteFile(path, key[:])
}
