import type { Api } from "@/api/client";
import { Button } from "@/ui/Button";
import { usePrompt } from "./usePrompt";

/** A project's, on the page of a new chat. */
export default function Starters({ prompts, onText }: { prompts: Api["Prompt"][]; onText: (text: string) => void }) {
  const { choose, dialog } = usePrompt(onText);
  return (
    <div className="flex flex-wrap justify-center gap-2">
      {prompts.map((prompt, index) => (
        <Button key={index} variant="ghost" className="max-w-full border font-normal" onClick={() => choose(prompt)}>
          <span className="truncate">{prompt.name}</span>
        </Button>
      ))}
      {dialog}
    </div>
  );
}
