//go:build integration

package systemtest

import (
	"testing"

	"atajo/internal/admin"
	"atajo/internal/testkit/browser"
	"atajo/internal/testkit/must"
)

func TestIntegrationTheFormStylesAQRCodeAndSwapsPresets(t *testing.T) {
	t.Parallel()
	s := serve(t, "--base-url", "https://go.example")
	s.alias(t, "sale", page)
	s.prints(t, "presets", "set", "mail", "--source", "letter", "--medium", "email", "--campaign", "may")
	s.prints(t, "presets", "set", "social", "--source", "forum")
	must.Do(t, browser.Run(`await browse(async (page, refusals) => {
		page.setDefaultTimeout(15_000);
		await signIn(page);
		await page.getByLabel('Select go.example/sale').check();
		await page.getByLabel('1 selected').waitFor();
		await page.getByRole('link', { name: /go.example\/sale/ }).first().click();
		await page.getByRole('button', { name: 'QR code' }).click();
		await page.getByRole('link', { name: 'Change its colours' }).click();
		await page.waitForURL(/open=qr/);
		await page.getByText('Campaign (UTM)').click();
		await page.locator('#utm_campaign').fill('own');
		for (const preset of ['mail', 'social']) await page.locator('#utmPreset').selectOption(preset);
		await page.locator('#logo-file').setInputFiles({ name: 'logo.png', mimeType: 'image/png', buffer: await page.locator('h1').screenshot({ caret: 'initial' }) });
		await page.locator('#logo-image').waitFor();
		await page.locator('#qrColor').fill('#ccc');
		refusals.push(422);
		await page.keyboard.press('Enter');
		await page.getByText('contrast of').waitFor();
		assert.deepEqual(await barriers(page), []);
		assert.equal(await page.getByLabel('Pick: Colour').inputValue(), '#cccccc');
		await page.getByLabel('Pick: Colour').fill('#1a3c8f');
		await page.getByRole('button', { name: 'Save' }).click();
		await page.getByText('Your changes are saved').waitFor();
		await page.getByRole('button', { name: 'QR code' }).click();
		await page.locator('img.qr').evaluate((image) => image.decode());
	});`, s.admin))
	saved := printsJSON[admin.Link](t, s, "show", "sale")
	equal(t, "the destination", saved.LongURL, page+"?utm_source=forum&utm_campaign=own")
	look := saved.QR
	equal(t, "the colour, and whether there is a logo", []any{look.Color, look.Logo != ""}, []any{"#1a3c8f", true})
}
