package cli

import (
	"cmp"
	"fmt"
	"strings"

	"atajo/internal/sys/objects"
)

// linkStoreFlags name the place in which the core keeps its segments for edges.
type linkStoreFlags struct {
	LinkStore         string `placeholder:"URL" help:"A folder or s3://BUCKET/PREFIX in which the core keeps the links, and from which edges load them and read cold ones."`
	LinkStoreEndpoint string `placeholder:"URL" help:"The link store's S3 server, whose keys are ATAJO_LINK_STORE_ACCESS_KEY and ATAJO_LINK_STORE_SECRET_KEY."`
	LinkStoreRegion   string `placeholder:"NAME" help:"The region of the link store's bucket (default: that of the endpoint, or what the server says)."`
}

// linkStore returns nil without --link-store.
func (f linkStoreFlags) linkStore() (*objects.Config, error) {
	return place("a link store", "link-store", objects.Config{Location: f.LinkStore, Endpoint: f.LinkStoreEndpoint, Region: f.LinkStoreRegion})
}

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
	variable := "ATAJO_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	var err1, err2 error
	cfg.AccessKey, err1 = secret(variable + "_ACCESS_KEY")
	cfg.SecretKey, err2 = secret(variable + "_SECRET_KEY")
	switch err := cmp.Or(err1, err2); {
	case err != nil:
		return nil, err
	case cfg.Endpoint == "": // with a default, one forgotten flag would send the data to a stranger
		return nil, fmt.Errorf("%s in S3 needs --%s-endpoint, such as https://s3.eu-west-1.amazonaws.com", what, flag)
	case cfg.AccessKey == "" || cfg.SecretKey == "":
		return nil, fmt.Errorf("%s in S3 needs %[2]s_ACCESS_KEY and %[2]s_SECRET_KEY, or their _FILE forms", what, variable)
	}
	return &cfg, nil
}
