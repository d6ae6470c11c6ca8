package cli

import "atajo/internal/sys/objects"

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
