package cli

import (
	"cmp"
	"fmt"
	"strings"

	"atajo/internal/sys/objects"
)

// place checks a flag that names a folder or a bucket, with its -endpoint and -region, and adds the keys. It returns nil for no place.
func place(what, flag string, cfg objects.Config) (*objects.Config, error) {
	if !strings.HasPrefix(cfg.Location, "s3://") {
		switch {
		case cfg.Endpoint+cfg.Region != "":
			return nil, fmt.Errorf("--%[1]s-endpoint and --%[1]s-region need --%[1]s s3://BUCKET/PREFIX", flag)
		case cfg.Location == "":
			return nil, nil
		}
		return &cfg, nil
	}
	if err := addBucketKeys(what, flag, &cfg); err != nil {
		return nil, err
	}
	return &cfg, nil
}

// addBucketKeys reads the keys that go with a flag, and checks that the bucket has an endpoint.
func addBucketKeys(what, flag string, cfg *objects.Config) error {
	variable := "ATAJO_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	var err1, err2 error
	cfg.AccessKey, err1 = secret(variable + "_ACCESS_KEY")
	cfg.SecretKey, err2 = secret(variable + "_SECRET_KEY")
	switch err := cmp.Or(err1, err2); {
	case err != nil:
		return err
	case cfg.Endpoint == "": // with a default, one forgotten flag would send the data to a stranger
		return fmt.Errorf("%s in S3 needs --%s-endpoint, such as https://s3.eu-west-1.amazonaws.com", what, flag)
	case cfg.AccessKey == "" || cfg.SecretKey == "":
		return fmt.Errorf("%s in S3 needs %[2]s_ACCESS_KEY and %[2]s_SECRET_KEY, or their _FILE forms", what, variable)
	}
	return nil
}
