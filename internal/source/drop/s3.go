package drop

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/crosswalk/crosswalk/internal/config"
)

type bucket struct {
	client *minio.Client
	name   string
}

func inS3(c *config.FileSource, u *url.URL) (func(context.Context) (Folder, error), error) {
	written, endpointErr := c.Endpoint.Reveal()
	id, idErr := c.AccessKey.Reveal()
	secret, err := c.SecretKey.Reveal()
	if err := errors.Join(endpointErr, idErr, err); err != nil {
		return nil, err
	}
	endpoint, err := url.Parse(cmp.Or(written, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" {
		return nil, errors.New("the endpoint must begin with http:// or https://")
	}
	keys := []credentials.Provider{
		&credentials.Static{Value: credentials.Value{AccessKeyID: id, SecretAccessKey: secret, SignerType: credentials.SignatureV4}},
		&credentials.EnvAWS{}, &credentials.FileAWSCredentials{},
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(keys), Secure: endpoint.Scheme != "http", MaxRetries: 3,
		Region: cmp.Or(string(c.Region), os.Getenv("AWS_REGION")),
	})
	return func(context.Context) (Folder, error) { return bucket{client, u.Host}, nil }, err
}

func key(path string) string { return strings.TrimPrefix(path, "/") }

func (b bucket) List(ctx context.Context, folder string) (files []File, _ error) {
	prefix := strings.TrimPrefix(key(folder)+"/", "./")
	for o := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix}) {
		if o.Err != nil {
			return nil, o.Err
		}
		if !strings.HasSuffix(o.Key, "/") {
			files = append(files, File{Name: path.Base(o.Key), Size: o.Size, Changed: o.LastModified})
		}
	}
	return files, ctx.Err()
}

func (b bucket) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	return b.client.GetObject(ctx, b.name, key(path), minio.GetObjectOptions{})
}

func (b bucket) Move(ctx context.Context, from, to string) error {
	_, err := b.client.CopyObject(ctx, minio.CopyDestOptions{Bucket: b.name, Object: key(to)}, minio.CopySrcOptions{Bucket: b.name, Object: key(from)})
	if err != nil {
		return err
	}
	return b.client.RemoveObject(ctx, b.name, key(from), minio.RemoveObjectOptions{})
}

func (bucket) Close() error { return nil }
