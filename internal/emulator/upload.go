package emulator

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// upload is an object upload in progress.
type upload struct {
	Name        string            `json:"name"`
	ContentType string            `json:"contentType"`
	Metadata    map[string]string `json:"metadata"`
	CRC32C      string            `json:"crc32c"`
	MD5         string            `json:"md5Hash"`

	data          []byte
	preconditions url.Values
	replaceDenied error
}

func (e *Emulator) prepareUpload(r *request) error {
	u := &upload{preconditions: r.query}
	r.upload = u
	if id := r.query.Get("upload_id"); id != "" {
		e.lock()
		defer e.unlock()
		if e.uploads[id] == nil {
			return newNotFound("No such upload.")
		}
		*u = *e.uploads[id]
		return nil
	}
	var err error
	switch kind := r.query.Get("uploadType"); kind {
	case "media":
		u.data, u.ContentType = r.body, r.http.Header.Get("Content-Type")
	case "resumable":
		err = r.decodeBody(u)
		u.ContentType = cmp.Or(u.ContentType, r.http.Header.Get("X-Upload-Content-Type"))
	case "multipart":
		err = u.readParts(r)
	default:
		err = fmt.Errorf("unknown uploadType %q", kind)
	}
	if u.Name = cmp.Or(r.query.Get("name"), u.Name); err != nil {
		return newInvalidArgument("Invalid upload: %v", err)
	}
	if u.Name == "" || len(u.Name) > 1024 || strings.ContainsAny(u.Name, "\r\n") {
		return newInvalidArgument("The specified object name is not valid.")
	}
	return checkMetadata(u.Metadata)
}

func (u *upload) readParts(r *request) error {
	// gcloud encloses the boundary in single quotes, which is invalid MIME.
	_, params, err := mime.ParseMediaType(strings.ReplaceAll(r.http.Header.Get("Content-Type"), "'", `"`))
	if err != nil {
		return err
	}
	parts := multipart.NewReader(bytes.NewReader(r.body), params["boundary"])
	part, err := parts.NextPart()
	if err != nil {
		return err
	}
	if err := json.UnmarshalRead(part, u); err != nil {
		return err
	}
	if part, err = parts.NextPart(); err != nil {
		return err
	}
	u.ContentType = cmp.Or(u.ContentType, part.Header.Get("Content-Type"))
	u.data, err = io.ReadAll(part)
	return err
}

// checkReplace requires storage.objects.delete if the upload would overwrite an existing object.
func (e *Emulator) checkReplace(r *request, a Authorizer) error {
	if a == nil {
		return nil
	}
	if _, exists := e.GetObject(r.getPathValue("bucket"), r.upload.Name); !exists {
		return nil
	}
	return a.checkPermission(r.Caller, "storage.objects.delete", r.Resource)
}

func (e *Emulator) insertObject(r *request, b *bucket) (any, error) {
	u, id := r.upload, r.query.Get("upload_id")
	switch {
	case id != "":
		if incomplete, err := u.addChunk(r); err != nil || incomplete {
			e.uploads[id] = u
			return u.newProgressResponse(r), err
		}
		delete(e.uploads, id)
	case r.query.Get("uploadType") == "resumable":
		id = e.newUUID()
		e.uploads[id] = u
		location := GetBaseURL(r.http) + "/upload/storage/v1/b/" + b.name + "/o?uploadType=resumable&upload_id=" + id
		return response{status: http.StatusOK, header: http.Header{"Location": {location}}}, nil
	}
	old := b.entries[u.Name].getLiveVersion()
	preconditionErr := checkPreconditions(u.preconditions, old)
	if e.behavior.DuplicateCreateDenied {
		preconditionErr = cmp.Or(u.replaceDenied, preconditionErr)
	}
	if err := cmp.Or(preconditionErr, u.replaceDenied, e.checkRetention(b, old), e.checkWriteRate(b, u.Name), u.verifyChecksums()); err != nil {
		return nil, err
	}
	return e.putObject(r.Call, b, Object{Name: u.Name, ContentType: u.ContentType, Metadata: u.Metadata, Data: u.data}).encodeJSON(r), nil
}

func (u *upload) verifyChecksums() error {
	if u.CRC32C != "" && u.CRC32C != computeCRC32C(u.data) || u.MD5 != "" && u.MD5 != computeMD5(u.data) {
		return newInvalidArgument("The provided checksum doesn't match the calculated one.")
	}
	return nil
}

// addChunk appends a body with Content-Range "bytes FROM-TO/TOTAL", where * marks an unspecified part.
func (u *upload) addChunk(r *request) (incomplete bool, err error) {
	span, total, _ := strings.Cut(strings.TrimPrefix(r.http.Header.Get("Content-Range"), "bytes "), "/")
	from := len(u.data)
	if text, _, ok := strings.Cut(span, "-"); ok {
		if from, err = strconv.Atoi(text); err != nil || from > len(u.data) {
			return true, newInvalidArgument("Invalid Content-Range.")
		}
	}
	u.data = append(u.data[:from], r.body...)
	return total != "" && total != strconv.Itoa(len(u.data)), nil
}

func (u *upload) newProgressResponse(r *request) response {
	resp := response{status: http.StatusPermanentRedirect, header: http.Header{}}
	if len(u.data) > 0 {
		resp.header.Set("Range", fmt.Sprint("bytes=0-", len(u.data)-1))
	}
	if r.http.Header.Get("X-GUploader-No-308") == "yes" {
		resp.status = http.StatusOK
		resp.header.Set("X-Http-Status-Code-Override", "308")
	}
	return resp
}
