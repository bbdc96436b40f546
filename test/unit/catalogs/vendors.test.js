// What single services ask of a client, as their own documents say. None of them can be run here.
import { expect, test } from "vitest";
import { createTable, memoryStorage } from "../../../src/api/index.ts";
import { connectAzure } from "../../../src/storage/azure/connect-azure.ts";
import { connectS3 } from "../../../src/storage/s3/connect-s3.ts";
import { Settings } from "../../../src/storage/settings.ts";

test("S3 Tables is left to expire and clean its own tables", async () => {
  const table = await createTable("s3://63a8e430-6e0b--table-s3/", { schema: "id int", storage: memoryStorage() });
  for (const work of [() => table.expire(), () => table.clean()]) await expect(work()).rejects.toThrow("S3 Tables");
});

test("an access point stands in for its bucket, in its own region", async () => {
  const point = "arn:aws:s3:eu-west-1:123456789012:accesspoint/sales";
  const settings = {
    "s3.access-key-id": "a",
    "s3.secret-access-key": "b",
    "s3.region": "us-east-1",
    "s3.access-points.lake": point,
  };
  const bucket = (await connectS3(new Settings(settings), "lake")).bucket("lake");
  // The request is only signed, and never sent.
  const { request } = await bucket
    .stat((unsigned) => bucket.authorize(unsigned).then(Promise.reject.bind(Promise)), "a")
    .catch((signed) => signed);
  expect(request.url.href).toBe("https://sales-123456789012.s3-accesspoint.eu-west-1.amazonaws.com/a");
  expect(request.headers.authorization).toContain("/eu-west-1/s3/");
});

test("a OneLake workspace may have an underscore in its name", async () => {
  const service = await connectAzure(
    new Settings({ "adls.token": "t" }),
    "Sales_Lake@onelake.dfs.fabric.microsoft.com",
  );
  expect(service.endpoint).toBe("https://onelake.blob.fabric.microsoft.com");
});
