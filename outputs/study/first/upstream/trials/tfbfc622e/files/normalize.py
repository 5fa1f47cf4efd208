import json,re
class N:
    def __init__(s,t): s.t=t
WS=''.join(map(chr,[*range(9,14),32,0x85,0xa0,0x1680,*range(0x2000,0x200b),0x2028,0x2029,0x202f,0x205f,0x3000]))
M={'to do':'todo','pending':'todo','in progress':'doing','wip':'doing','complete':'done','completed':'done'}
R={'id':0,'title':1,'status':2}
def trim(v):
    if isinstance(v,str): return v.strip(WS)
    if isinstance(v,list): return [trim(x) for x in v]
    if isinstance(v,dict): return {k:trim(x) for k,x in v.items()}
    return v
def out(v):
    if isinstance(v,N): return v.t
    if isinstance(v,list): return '['+','.join(map(out,v))+']'
    if isinstance(v,dict): return '{'+','.join(out(k)+':'+out(v[k]) for k in sorted(v,key=lambda k:(R.get(k,3),k)))+'}'
    return json.dumps(v,ensure_ascii=False)
for i in range(1,7):
    rs=trim(json.load(open(f'input-{i}.json',encoding='utf-8-sig'),parse_int=N,parse_float=N))
    for r in rs:
        if isinstance(r.get('id'),N): r['id']=r['id'].t
        if isinstance(r.get('status'),str):
            s=''.join(c.lower() for c in r['status']); r['status']=M.get(s,s)
    f=int if all(re.fullmatch('[+-]?[0-9]+',r.get('id','')) for r in rs) else str
    rs.sort(key=lambda r:f(r.get('id','')))
    open(f'answer-{i}.json','wb').write((out(rs)+'\n').encode())
