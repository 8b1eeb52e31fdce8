import { queryOptions } from "@tanstack/react-query";
import { API_ROOT, type Api, api, ok, patchBody, queries, rawBody, refresh, withId } from "@/api/client";
import { latest, rebase } from "@/api/rebase";

export const MANIFEST = "SKILL.md";

export const skillsQuery = queryOptions({
  queryKey: ["skills", "all"],
  queryFn: async () => (await ok(api.GET("/admin/skills"))).items,
});

export const skillQuery = (id: string) =>
  queryOptions({ queryKey: ["skills", "one", id], queryFn: () => ok(api.GET("/admin/skills/{id}", withId(id))) });

const inSkill = (id: string, path: string) => ({ params: { path: { id, path } } });

export const textQuery = (id: string, path: string) =>
  queryOptions({
    queryKey: ["skill-text", id, path],
    queryFn: () => ok(api.GET("/admin/skills/{id}/text/{path}", inSkill(id, path))),
    gcTime: 0,
  });

export const exportUrl = (id: string) => `${API_ROOT}/admin/skills/${id}/zip`;

const changing = <T>(request: Promise<T>) => request.finally(() => refresh("skills"));

export const importSkills = (contents: Blob | string, query: { replace_only?: string; keep?: string } = {}) =>
  changing(ok(api.POST("/admin/skills", { params: { query }, ...rawBody(contents) })));

export const planImport = (contents: Blob) => ok(api.POST("/admin/skills/plan", rawBody(contents)));

/** Each check starts a sandbox, so it is made when the page opens and when the skill changes. */
export const needsQuery = (id: string, version: number) =>
  queryOptions({
    queryKey: ["skill-needs", id, version],
    queryFn: () => ok(api.GET("/admin/skills/{id}/needs", withId(id))),
    gcTime: 0,
  });

export async function addSitePackages(added: string) {
  const { requirements } = await ok(api.GET("/admin/python"));
  await ok(api.PUT("/admin/python", { body: { requirements: `${requirements.trim()}\n${added}`.trim() } }));
  await refresh("admin", "python");
}

export async function share(id: string, wanted: Partial<Api["SkillSharing"]>) {
  const [seen, current] = [queries.getQueryData(skillQuery(id).queryKey), await latest(skillQuery(id))];
  const sharing = rebase((seen ?? current).skill.sharing, wanted, current.skill.sharing);
  return changing(ok(api.PATCH("/admin/skills/{id}", { ...withId(id), body: patchBody(sharing) })));
}

export const deleteSkill = (id: string) => ok(api.DELETE("/admin/skills/{id}", withId(id)));

export const saveFile = (id: string, path: string, contents: Blob | string) =>
  changing(ok(api.PUT("/admin/skills/{id}/files/{path}", { ...inSkill(id, path), ...rawBody(contents) })));

/** `opened` is the text that the person began from, which is empty for a new file. */
export async function saveText(id: string, path: string, text: string, opened: string) {
  const { files } = await latest(skillQuery(id));
  const current = files.some((file) => file.path === path) ? (await latest(textQuery(id, path))).text : "";
  return saveFile(id, path, rebase(opened, text, current));
}

export const deleteFile = (id: string, path: string) =>
  changing(ok(api.DELETE("/admin/skills/{id}/files/{path}", inSkill(id, path))));
