import json,re
class Num(str): pass
WS=''.join(map(chr,[*range(9,14),32,0x85,0xa0,0x1680,*range(0x2000,0x200b),0x2028,0x2029,0x202f,0x205f,0x3000]))
M={'to do':'todo','pending':'todo','in progress':'doing','wip':'doing','complete':'done','completed':'done'}
P={'id':0,'title':1,'status':2}
q=lambda s:json.dumps(s,ensure_ascii=False)
def out(v):
    if isinstance(v,Num): return str(v)
    if isinstance(v,str): return q(v.strip(WS))
    if isinstance(v,list): return '['+','.join(map(out,v))+']'
    if isinstance(v,dict): return '{'+','.join(q(k)+':'+out(v[k]) for k in sorted(v,key=lambda k:(P.get(k,3),k)))+'}'
    return q(v)
for n in range(1,7):
    with open(f'input-{n}.json',encoding='utf-8-sig') as f: rs=json.load(f,parse_int=Num,parse_float=Num)
    for r in rs:
        if 'id' in r: r['id']=str(r['id']).strip(WS)
        if type(r.get('status')) is str:
            s=''.join(c.lower() for c in r['status'].strip(WS)); r['status']=M.get(s,s)
    key=int if all(re.fullmatch('[+-]?[0-9]+',r.get('id','')) for r in rs) else str
    rs.sort(key=lambda r:key(r.get('id','')))
    with open(f'answer-{n}.json','w',encoding='utf-8') as f: f.write(out(rs)+'\n')
